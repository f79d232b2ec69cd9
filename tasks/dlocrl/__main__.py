from dlocrl.cli import script

script()
