package cfn

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"gantry.deploy/modules/internal/cfntemplate"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/modules/internal/util/textfile"
)

// An object is a file in S3.
type object struct{ bucket, key, version string }

var bucketHost = regexp.MustCompile(`^(.+)\.s3([.-][a-z0-9-]+)*\.amazonaws\.com(\.cn)?$`)

// parseObjectURL reads a URL that has the bucket in its host or else first in its path.
func parseObjectURL(address string) (object, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return object{}, errors.New("it is not the URL of an S3 object")
	}
	found := object{key: strings.TrimPrefix(parsed.Path, "/"), version: parsed.Query().Get("versionId")}
	if match := bucketHost.FindStringSubmatch(parsed.Hostname()); match != nil {
		found.bucket = match[1]
	} else {
		found.bucket, found.key, _ = strings.Cut(found.key, "/")
	}
	return found, nil
}

// download returns the text of an S3 object. It asks S3 itself and never the host in the URL.
func (c *Client) download(ctx context.Context, address string) (string, error) {
	source, err := parseObjectURL(address)
	if err != nil {
		return "", err
	}
	var data []byte
	_, err = c.inBucketRegion(func(client *s3.Client) error {
		reply, err := client.GetObject(ctx, &s3.GetObjectInput{
			Bucket: &source.bucket, Key: &source.key, VersionId: optional.NonZero(source.version),
		})
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		data, err = io.ReadAll(io.LimitReader(reply.Body, cfntemplate.MaxBytes+1))
		return err
	})
	if err != nil {
		return "", err
	}
	if len(data) > cfntemplate.MaxBytes {
		return "", fmt.Errorf("it is larger than %d bytes", cfntemplate.MaxBytes)
	}
	text, err := textfile.Decode(source.key, data)
	return string(text), err
}

// upload stores a template under the hash of its content and returns its URL. Nothing that is
// deployed changes by that, so it does not count as a change.
func (c *Client) upload(ctx context.Context, bucket, body string) (string, error) {
	key := fmt.Sprintf("gantry/%x.template", sha256.Sum256([]byte(body)))
	region, err := c.inBucketRegion(func(client *s3.Client) error {
		_, err := client.PutObject(ctx, &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: strings.NewReader(body)})
		return err
	})
	if err != nil {
		return "", fmt.Errorf("cannot upload the template to bucket %s: %w", bucket, err)
	}
	// CloudFormation takes only S3's public address, whichever endpoint the upload went through.
	endpoint, err := s3.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, s3.EndpointParameters{Bucket: &bucket, Region: &region})
	if err != nil {
		return "", err
	}
	return endpoint.URI.JoinPath(key).String(), nil
}

// inBucketRegion makes a call in the task's region, and again if S3 says that the bucket is in another.
func (c *Client) inBucketRegion(call func(*s3.Client) error) (region string, err error) {
	clientIn := func(region string) *s3.Client {
		return s3.NewFromConfig(c.conn.Config, func(options *s3.Options) {
			options.Region, options.UsePathStyle = region, options.BaseEndpoint != nil
			options.ResponseChecksumValidation = awssdk.ResponseChecksumValidationWhenRequired
		})
	}
	region = c.conn.Config.Region
	err = call(clientIn(region))
	if failure, ok := errors.AsType[*awshttp.ResponseError](err); ok && failure.Response.Response != nil {
		if actual := failure.Response.Header.Get("X-Amz-Bucket-Region"); actual != "" && actual != region {
			return actual, call(clientIn(actual))
		}
	}
	return region, err
}
