// Package asmgen holds the generators of the project's assembly, one in each
// folder. It is a module of its own so that avo stays out of users' builds.
// Run "go generate ./..." here to write the assembly again.
package asmgen
