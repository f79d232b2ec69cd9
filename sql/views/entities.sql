FROM stored('entities')
