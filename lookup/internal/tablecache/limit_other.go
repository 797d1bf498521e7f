//go:build !unix

package tablecache

import "math"

func descriptorLimit() int { return math.MaxInt32 }
