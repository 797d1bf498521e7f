//go:build !unix

package lookup

import "math"

func descriptorLimit() int { return math.MaxInt32 }
