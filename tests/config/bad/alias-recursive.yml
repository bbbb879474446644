monitors: &all
  tickets: *all
