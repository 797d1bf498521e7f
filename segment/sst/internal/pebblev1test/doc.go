// Package pebblev1test holds the tests of segment/sst that need a running Pebble
// v1. It is a module of its own, which is never released, so that segment/sst
// does not require that version.
package pebblev1test
