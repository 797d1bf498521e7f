package report

import "testing"

func TestPrintedCommandsCanBePasted(t *testing.T) {
	for want, place := range map[string]Place{
		`skipstone verify a/b.db`:                        {Path: "a/b.db"},
		`skipstone verify 'it'\''s $HOME'`:               {Path: "it's $HOME"},
		`skipstone verify ./-x`:                          {Path: "-x"},
		`skipstone verify s3://b/p --s3-path-style=true`: {"s3://b/p", []string{"--s3-path-style=true"}},
	} {
		if got := place.Command("verify"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
