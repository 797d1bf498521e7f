package files_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/skipstone/skipstone/lookup/index/files"
	"github.com/skipstone/skipstone/lookup/store"
)

func exitOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Index a folder by two columns, and find the rows of some keys.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "lake")
	exitOn(err)
	defer func() { _ = os.RemoveAll(dir) }()
	exitOn(os.WriteFile(filepath.Join(dir, "monday.csv"), []byte("user,email\n7,Ann@example.com\n8,bob@example.com\n"), 0o666))

	x, err := files.Open(ctx, store.Dir(filepath.Join(dir, "index")), files.Options{Create: true})
	exitOn(err)
	defer func() { _ = x.Close() }()

	settings := files.Settings{Paths: []string{dir}, Input: files.Input{Keys: []string{"user", "email"}, IgnoreCase: true}}
	_, err = x.Update(ctx, settings, files.UpdateOptions{})
	exitOn(err)

	// A file that the index has not seen is searched too.
	exitOn(os.WriteFile(filepath.Join(dir, "tuesday.jsonl"), []byte(`{"user":7,"page":"/"}`), 0o666))

	keys := [][]byte{[]byte("ann@example.com"), []byte("7"), []byte("9")}
	opts := files.FindOptions{Answered: func(a files.Answer) error {
		fmt.Printf("rows of %s: %d\n", a.Key, a.Rows)
		return nil
	}}
	_, err = x.Find(ctx, keys, opts, func(m files.Match) error {
		fmt.Printf("%s %s\n", filepath.Base(m.File), m.Row)
		return nil
	})
	exitOn(err)

	// Output:
	// monday.csv {"user":"7","email":"Ann@example.com"}
	// rows of ann@example.com: 1
	// monday.csv {"user":"7","email":"Ann@example.com"}
	// tuesday.jsonl {"user":7,"page":"/"}
	// rows of 7: 2
	// rows of 9: 0
}

// service answers many requests from one listing of the files.
type service struct {
	index *files.Index
	view  atomic.Pointer[files.View]
}

// refresh takes in new files, and what another process has indexed. A real service
// calls it on a timer, or when it hears of a file. Requests go on meanwhile.
func (s *service) refresh(ctx context.Context) error {
	if err := s.index.Refresh(ctx); err != nil {
		return err
	}
	view, err := s.index.View(ctx, files.ViewOptions{})
	if err != nil {
		return err
	}
	s.view.Store(view)
	return nil
}

// rows serves one request.
func (s *service) rows(ctx context.Context, key string) ([]string, error) {
	var rows []string
	_, err := s.view.Load().Find(ctx, [][]byte{[]byte(key)}, files.FindOptions{Limit: 100}, func(m files.Match) error {
		rows = append(rows, string(m.Row))
		return nil
	})
	return rows, err
}

// A service keeps an index open, refreshes it, and finds rows from many goroutines.
func Example_service() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "orders")
	exitOn(err)
	defer func() { _ = os.RemoveAll(dir) }()
	location := store.Dir(filepath.Join(dir, "index"))

	// This stands for a job elsewhere, which adds a file and runs "skipstone index".
	ingest := func(name, rows string) {
		exitOn(os.WriteFile(filepath.Join(dir, name), []byte(rows), 0o666))
		x, err := files.Open(ctx, location, files.Options{Create: true})
		exitOn(err)
		_, err = x.Update(ctx, files.Settings{Paths: []string{dir}, Input: files.Input{Keys: []string{"order"}}}, files.UpdateOptions{})
		exitOn(err)
		exitOn(x.Close())
	}
	ingest("monday.csv", "order,state\nA1,paid\nA2,paid\n")

	s := &service{}
	s.index, err = files.Open(ctx, location, files.Options{})
	exitOn(err)
	defer func() { _ = s.index.Close() }()
	exitOn(s.refresh(ctx))

	ingest("tuesday.csv", "order,state\nA1,sent\n")
	exitOn(s.refresh(ctx))

	orders := []string{"A1", "A2", "A3"}
	answers := make([][]string, len(orders))
	var requests sync.WaitGroup
	for i, order := range orders {
		requests.Go(func() {
			rows, err := s.rows(ctx, order)
			exitOn(err)
			answers[i] = rows
		})
	}
	requests.Wait()
	for i, order := range orders {
		fmt.Println(order, answers[i])
	}

	// Output:
	// A1 [{"order":"A1","state":"paid"} {"order":"A1","state":"sent"}]
	// A2 [{"order":"A2","state":"paid"}]
	// A3 []
}
