FROM stored('dumps')
