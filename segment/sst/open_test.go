package sst

// OpenFile lets the tests open a table that is in memory.
var OpenFile = open
