package s3_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/lookup/store/s3"
)

// A reader whose answers are never more than five seconds behind the writers.
func Example() {
	ctx := context.Background()
	cfg, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		log.Fatal(err)
	}
	bucket, err := s3.New(s3.NewClient(cfg), "my-bucket", "traces", s3.Options{})
	if err != nil {
		log.Fatal(err)
	}
	traces, err := store.Open(ctx, bucket, store.Options{MaxStaleness: 5 * time.Second})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = traces.Close() }()

	value, found, err := traces.Get(ctx, []byte("4bf92f3577b34da6"))
	fmt.Println(string(value), found, err)
}

func ExampleParseURL() {
	bucket, prefix, err := s3.ParseURL("s3://my-bucket/traces/eu/")
	fmt.Println(bucket, prefix, err)
	// Output: my-bucket traces/eu <nil>
}
