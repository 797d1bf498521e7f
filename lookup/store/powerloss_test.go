package store_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/lookup/store"
)

// diskMoment is the disk just after a call that changed it.
type diskMoment struct {
	*storagetest.Disk
	after string
}

// recordMoments runs an operation on disk, and returns each state that the
// disk passed through.
func recordMoments(disk *storagetest.Disk, run func(store.Storage) error) ([]diskMoment, error) {
	var mu sync.Mutex
	var moments []diskMoment
	err := run(diskMedium{disk}.connect(func(call *storagetest.Call) error {
		mu.Lock()
		defer mu.Unlock()
		err := call.Do()
		switch call.Op {
		case storagetest.Open, storagetest.Read, storagetest.ReadFile, storagetest.List, storagetest.Close:
		default:
			moments = append(moments, diskMoment{disk.Clone(), call.String()})
		}
		return err
	}))
	return moments, err
}

// powerCuts checks the ways in which a disk may come back, and counts them.
type powerCuts struct {
	chance *rand.Rand
	draws  int // of the partial losses, at each moment
	count  int
}

func (p *powerCuts) check(ctx context.Context, disk *storagetest.Disk, allowed ...faultOutcome) error {
	for draw := range 1 + p.draws {
		chance := p.chance
		if draw == 0 {
			chance = nil
		}
		p.count++
		if _, err := checkRecovers(ctx, diskMedium{disk.LosePower(chance)}.connect(nil), allowed); err != nil {
			return fmt.Errorf("draw %d: %w", draw, err)
		}
	}
	return nil
}

// eachPowerTrial calls check with the moments of each scenario that writes.
func eachPowerTrial(t *testing.T, check func(t *testing.T, trial faultTrial, moments []diskMoment)) {
	for _, scenario := range faultScenarios() {
		t.Run(scenario.name, func(t *testing.T) {
			t.Parallel()
			disk := storagetest.NewDisk()
			trial, err := scenario.prepare(t.Context(), diskMedium{disk})
			storagetest.Must(t, err)
			moments, err := recordMoments(disk, func(storage store.Storage) error {
				s, err := trial.openAndRun(t.Context(), storage)
				if err != nil {
					return err
				}
				return s.Close()
			})
			storagetest.Must(t, err)
			if reads := strings.HasPrefix(trial.name, "open and get"); reads != (len(moments) == 0) {
				t.Fatalf("it changed the disk %d times", len(moments))
			} else if !reads {
				check(t, trial, moments)
			}
		})
	}
}

func TestPowerLossAtEveryStep(t *testing.T) {
	eachPowerTrial(t, func(t *testing.T, trial faultTrial, moments []diskMoment) {
		cuts := powerCuts{chance: rand.New(rand.NewPCG(1, 1)), draws: 6}
		switch {
		case testenv.Long():
			cuts.draws = 100
		case testing.Short():
			cuts.draws = 1
		}
		for i, moment := range moments {
			allowed := []faultOutcome{trial.after, trial.before}
			if acknowledged := i == len(moments)-1; acknowledged {
				allowed = allowed[:1]
			}
			if err := cuts.check(t.Context(), moment.Disk, allowed...); err != nil {
				t.Fatalf("power lost after step %d of %d (%s): %v", i+1, len(moments), moment.after, err)
			}
		}
		t.Logf("%d steps, %d losses of power", len(moments), cuts.count)
	})
}

// A killed writer leaves changes that are visible and not yet durable. The next
// one builds on them, removes files on their strength, and then loses power.
func TestPowerLossAfterAKilledWriter(t *testing.T) {
	if testing.Short() {
		t.Skip("skipped: -short")
	}
	eachPowerTrial(t, func(t *testing.T, trial faultTrial, moments []diskMoment) {
		ctx, cuts := t.Context(), powerCuts{chance: rand.New(rand.NewPCG(2, 2)), draws: 1}
		if testenv.Long() {
			cuts.draws = 8
		}
		for i, kill := range moments {
			// The quick form keeps to the moments around the manifest's swap.
			if !testenv.Long() && !strings.Contains(kill.after, storagetest.ManifestName) {
				continue
			}
			var last faultOutcome
			next, err := recordMoments(kill.Disk, func(storage store.Storage) (err error) {
				last, err = cleanAndCommit(ctx, storage, trial)
				return err
			})
			for j := 0; err == nil && j < len(next); j++ {
				allowed := []faultOutcome{last, trial.after, trial.before}
				if acknowledged := j == len(next)-1; acknowledged {
					allowed = allowed[:1]
				}
				if err = cuts.check(ctx, next[j].Disk, allowed...); err != nil {
					err = fmt.Errorf("power lost after the next writer's step %d (%s): %w", j+1, next[j].after, err)
				}
			}
			if err != nil {
				t.Fatalf("killed after step %d (%s): %v", i+1, kill.after, err)
			}
		}
		t.Logf("%d losses of power", cuts.count)
	})
}

// cleanAndCommit is the next writer. It returns the state that it acknowledges.
func cleanAndCommit(ctx context.Context, storage store.Storage, trial faultTrial) (faultOutcome, error) {
	s, err := store.Open(ctx, storage, faultOptions(store.Options{}, 0))
	if err != nil {
		return faultOutcome{}, err
	}
	defer func() { _ = s.Close() }()
	found, err := matchOutcome(ctx, s, []faultOutcome{trial.before, trial.after})
	if err != nil {
		return found, err
	}
	if _, err := s.Clean(ctx, store.CleanOptions{Grace: -1}); err != nil {
		return found, err
	}
	writes := []modelWrite{{key: 2, commit: 999}}
	err = found.keys.commit(ctx, s, store.KeepLast, writes)
	return faultOutcome{found.after(writes), storeFingerprint(s)}, err
}
