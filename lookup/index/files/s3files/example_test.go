package s3files_test

import (
	"context"
	"fmt"
	"log"

	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/skipstone/skipstone/lookup/index/files"
	"github.com/skipstone/skipstone/lookup/index/files/s3files"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/lookup/store/s3"
)

// A local index of files in a bucket.
func ExampleBuckets() {
	ctx := context.Background()
	cfg, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		log.Fatal(err)
	}
	x, err := files.Open(ctx, store.Dir("events.idx"), files.Options{Create: true, Buckets: s3files.Buckets(s3.NewClient(cfg))})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = x.Close() }()

	settings := files.Settings{Paths: []string{"s3://my-bucket/events"}, Input: files.Input{Keys: []string{"id"}}}
	info, err := x.Update(ctx, settings, files.UpdateOptions{})
	fmt.Println(info.Added, info.Failures, err)
}
