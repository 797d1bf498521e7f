package filter

import (
	"math"
	"math/rand/v2"
	"testing"
)

// These values are part of the format.
func TestHashVectors(t *testing.T) {
	for key, want := range map[string]uint64{"": 0xef46db3751d8e999, "a": 0xd24ec4f1a98c6e5b, "abc": 0x44bc2cf5ad770999} {
		if got := Hash([]byte(key)); got != want {
			t.Errorf("Hash(%q) = %#x, want %#x", key, got, want)
		}
	}
	for _, c := range []struct {
		name      string
		got, want uint64
	}{
		{"Mix(0)", Mix(0), 0xe220a8397b1dcdaf},
		{"Mix(golden)", Mix(golden), 0x6e789e6aa1b965f4},
		{"Remix", Remix(0xef46db3751d8e999, 0x0123456789abcdef), 0x736eb06fed8a3416},
		{"Next(2)", Next(2), 0xa2684a87bd05df2b},
		{"Position of a half", Position(1<<63, 1000), 500},
		{"Position of the top", Position(math.MaxUint64, 1<<40), 1<<40 - 1},
	} {
		if c.got != c.want {
			t.Errorf("%s = %#x, want %#x", c.name, c.got, c.want)
		}
	}
}

func TestEverySaltBitFlipsEveryBitHalfOfTheTime(t *testing.T) {
	const trials = 4000
	random := rand.New(rand.NewPCG(1, 1))
	for saltBit := range 64 {
		var flips [64]int
		for range trials {
			hash := random.Uint64()
			changed := Remix(hash, 0) ^ Remix(hash, 1<<saltBit)
			for bit := range flips {
				flips[bit] += int(changed >> bit & 1)
			}
		}
		for bit, n := range flips {
			if math.Abs(float64(n)-trials/2) > 5*math.Sqrt(trials/4) {
				t.Errorf("salt bit %d flips bit %d in %d of %d trials", saltBit, bit, n, trials)
			}
		}
	}
}
