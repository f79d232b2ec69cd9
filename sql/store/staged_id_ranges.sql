SELECT min(tweet_id), max(tweet_id) FROM staged GROUP BY make_timestamp(epoch_us(created_at))::DATE
