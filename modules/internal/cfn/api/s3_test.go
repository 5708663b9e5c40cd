package api

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/moduleutil"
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

func TestAnUploadMayTakeLongerThanTheReadTimeout(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodHead {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		for range 16 {
			_, _ = io.CopyN(io.Discard, r.Body, 1<<20)
			time.Sleep(50 * time.Millisecond)
		}
		_, _ = io.Copy(io.Discard, r.Body)
	}))
	defer server.Close()
	task := &moduleutil.Task{}
	conn, err := aws.Open(t.Context(), task, aws.Options{
		AccessKey: "key", SecretKey: "secret", Region: "us-east-1", EndpointURL: server.URL,
		AWSConfig: aws.ClientConfig{ReadTimeout: new(0.5), Retries: aws.Retries{MaxAttempts: new(2)}},
	})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "code")
	require.NoError(t, os.WriteFile(path, make([]byte, 48<<20), 0o600))
	open := func() (io.ReadSeekCloser, error) { return os.Open(path) }
	_, err = New(t.Context(), task, conn).Upload(moduleutil.Scratch(t.Context(), "PutObject"), Bucket{Name: "bucket"}, "key", open)
	assert.NoError(t, err)
}
