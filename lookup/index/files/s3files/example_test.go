package s3files_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/skipstone/skipstone/lookup/index/files"
	"github.com/skipstone/skipstone/lookup/index/files/s3files"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/lookup/store/s3"
)

// A local index of files in a bucket. A real program has its aws.Config from config.LoadDefaultConfig.
func ExampleBuckets() {
	server := serveOneObject("events/monday.csv", "id,status\nr-81,500\nr-82,200\n")
	defer server.Close()
	cfg := aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: aws.AnonymousCredentials{}}

	dir, err := os.MkdirTemp("", "events.idx")
	check(err)
	defer func() { _ = os.RemoveAll(dir) }()

	ctx := context.Background()
	x, err := files.Open(ctx, store.Dir(dir), files.Options{Create: true, Buckets: s3files.Buckets(s3.NewClient(cfg))})
	check(err)
	defer func() { _ = x.Close() }()

	settings := files.Settings{Paths: []string{"s3://my-bucket/events/"}, Input: files.Input{Keys: []string{"id"}}}
	_, err = x.Update(ctx, settings, files.UpdateOptions{})
	check(err)

	_, err = x.Find(ctx, [][]byte{[]byte("r-81")}, files.FindOptions{}, func(m files.Match) error {
		fmt.Println(m.File, string(m.Row))
		return nil
	})
	check(err)
	// Output: s3://my-bucket/events/monday.csv {"id":"r-81","status":"500"}
}

// serveOneObject stands in for S3.
func serveOneObject(key, content string) *httptest.Server {
	const version = `"1"`
	entry := fmt.Sprintf("<Contents><Key>%s</Key><ETag>%s</ETag><Size>%d</Size></Contents>", key, version, len(content))
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		switch {
		case !query.Has("list-type"):
			w.Header().Set("ETag", version)
			http.ServeContent(w, r, key, time.Time{}, strings.NewReader(content))
		case strings.HasPrefix(key, query.Get("prefix")):
			_, _ = fmt.Fprint(w, "<ListBucketResult>"+entry+"</ListBucketResult>")
		default:
			_, _ = fmt.Fprint(w, "<ListBucketResult></ListBucketResult>")
		}
	}))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
