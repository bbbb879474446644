monitors: {}
