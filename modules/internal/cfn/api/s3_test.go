package api

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseObjectURL(t *testing.T) {
	for address, want := range map[string]object{
		"https://my.bucket.s3.amazonaws.com/a/b%20c.yml":            {bucket: "my.bucket", key: "a/b c.yml"},
		"https://bucket.s3-eu-west-1.amazonaws.com/a?versionId=v1":  {bucket: "bucket", key: "a", version: "v1"},
		"https://bucket.s3.dualstack.cn-north-1.amazonaws.com.cn/a": {bucket: "bucket", key: "a"},
		"https://s3.eu-west-1.amazonaws.com/bucket/a/b":             {bucket: "bucket", key: "a/b"},
		"http://localhost:5000/bucket/a":                            {bucket: "bucket", key: "a"},
	} {
		got, err := parseObjectURL(address)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}
