FROM stored('mentions')
