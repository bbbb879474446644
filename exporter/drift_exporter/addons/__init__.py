"""Each folder holds all of one optional thing. `addon_list.py` says when it is on."""
