package p

import "github.com/aws/aws-sdk-go-v2/aws"

var cfg aws.Config
