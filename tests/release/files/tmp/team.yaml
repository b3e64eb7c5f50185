version: 1
limits:
  memroy: 1g
