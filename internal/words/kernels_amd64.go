//go:build !purego

package words

import "golang.org/x/sys/cpu"

func classifyBlocks(dst []masks, text []byte) {
	if cpu.X86.HasAVX2 && len(dst) > 0 {
		classifyAVX2(&text[0], &dst[0].word, len(dst))
	} else {
		classifyGo(dst, text)
	}
}
