FROM stored('tweets')
