//go:build !amd64 || purego

package words

func classifyBlocks(dst []masks, text []byte) { classifyGo(dst, text) }
