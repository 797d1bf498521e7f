//go:build !amd64 || purego

package routing

func runProbes(probes []probe) uint64 { return runProbesGo(probes) }

var kernel = goKernels
