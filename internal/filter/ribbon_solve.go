package filter

import "math/bits"

// solve writes the groups, by back substitution. A slot's equation involves only
// that slot and the 63 after it, so going from the last slot to the first, each
// equation leaves one unknown. A slot without an equation gets zero.
//
// Each column's state is the solution for the 64 slots from the current one on,
// which at a group's start is the word to store. Narrow groups come first because
// an equation reaches only to its right.
func solve(out []byte, l *ribbonLayout, rows []*page) {
	var state [maxParam]uint64
	for group := l.groups(); group > 0; {
		group--
		word, width := groupAt(group, l.columns, l.narrow)
		solveGroup(&state, int(width), keptGroup(rows, group))
		for column, solution := range state[:width] {
			le.PutUint64(out[8*(word+uint64(column)):], solution)
		}
	}
}

func solveGroup(state *[maxParam]uint64, width int, rows *[groupSlots]row) {
	if !hasAVX2 {
		solveGroupGo(state, width, rows)
		return
	}
	for column := 0; column < width; column += 8 {
		solveColumnsBMI(&state[column], &rows[0].coefficients, uint64(column))
	}
}

// solveGroupGo advances several columns at a time, so it may advance some past width.
func solveGroupGo(state *[maxParam]uint64, width int, rows *[groupSlots]row) {
	// step shifts in the bit that gives the equation the parity that it wants.
	step := func(s, coefficients, want uint64) uint64 {
		s <<= 1
		return s | (uint64(bits.OnesCount64(s&coefficients))^want)&1
	}
	for column := 0; column < width; column += 4 {
		s := (*[4]uint64)(state[column:])
		s0, s1, s2, s3 := s[0], s[1], s[2], s[3]
		for i := groupSlots - 1; i >= 0; i-- {
			coefficients := rows[i].coefficients
			want := rows[i].fingerprint >> (column & 63)
			s0 = step(s0, coefficients, want)
			s1 = step(s1, coefficients, want>>1)
			s2 = step(s2, coefficients, want>>2)
			s3 = step(s3, coefficients, want>>3)
		}
		*s = [4]uint64{s0, s1, s2, s3}
	}
}
