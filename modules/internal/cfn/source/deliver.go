package source

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/packaging"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// MaxInlineBytes is the size of the largest template that a call can carry itself.
const MaxInlineBytes = 51200

const concurrentUploads = 8

func (s *Source) checkSize() error {
	if size := len(s.Identity()); size > MaxInlineBytes && s.options.TemplateBucket == "" {
		return fmt.Errorf("the template has %d bytes, and CloudFormation takes more than 51,200 only from S3: "+
			"name a bucket in template_bucket", size)
	}
	return nil
}

// Upload stores all artifacts that the bucket lacks.
func (s *Source) Upload(ctx context.Context) error {
	return s.upload(ctx, func(packaging.Artifact) bool { return true })
}

// UploadForChangeSet stores only the artifacts that CloudFormation reads while it creates a change set.
func (s *Source) UploadForChangeSet(ctx context.Context) error {
	return s.upload(ctx, func(artifact packaging.Artifact) bool { return artifact.ForChangeSet })
}

// HasCode reports whether there are artifacts that CloudFormation reads only when it deploys.
func (s *Source) HasCode() bool {
	return slices.ContainsFunc(s.packaged.Artifacts, func(artifact packaging.Artifact) bool { return !artifact.ForChangeSet })
}

func (s *Source) upload(ctx context.Context, isWanted func(packaging.Artifact) bool) error {
	pending := slices.DeleteFunc(slices.Clone(s.packaged.Artifacts), func(artifact packaging.Artifact) bool {
		return s.uploaded[artifact.Key] || !isWanted(artifact)
	})
	err := parallel.Each(ctx, concurrentUploads, pending, func(ctx context.Context, artifact packaging.Artifact) error {
		region, err := s.client.Upload(ctx, s.bucket, artifact.Key, artifact.Open)
		if err == nil && region != s.client.Region() {
			err = fmt.Errorf("bucket %s is in %s, and packaged files must be in the stack's region, %s: "+
				"name another in template_bucket", s.bucket.Name, region, s.client.Region())
		}
		return err
	})
	for _, artifact := range pending {
		s.uploaded[artifact.Key] = err == nil
	}
	return err
}

// Deliver returns the TemplateBody or the TemplateURL for an API call, or neither if the task gives no
// template. It uploads a template that is too large for a body.
func (s *Source) Deliver(ctx context.Context) (body, url *string, err error) {
	text := s.Identity()
	switch {
	case s.options.TemplateURL != nil || !s.Given():
		return nil, s.options.TemplateURL, nil
	case len(text) <= MaxInlineBytes:
		return &text, nil, nil
	}
	artifact := packaging.TemplateArtifact(text, text)
	region, err := s.client.Upload(ctx, s.bucket, artifact.Key, artifact.Open)
	if err != nil {
		return nil, nil, err
	}
	address, err := api.S3Address(ctx, region, s.options.TemplateBucket)
	return nil, new(address + "/" + artifact.Key), err
}

// Validate calls ValidateTemplate.
func (s *Source) Validate(ctx context.Context) (reply *cloudformation.ValidateTemplateOutput, err error) {
	if s.AwaitsUpload() {
		return nil, errors.New("the template can be validated only from S3, where it will be only after apply")
	}
	input := &cloudformation.ValidateTemplateInput{}
	input.TemplateBody, input.TemplateURL, err = s.Deliver(moduleutil.Scratch(ctx, "PutObject"))
	if err != nil {
		return nil, err
	}
	if input.TemplateBody != nil {
		input.TemplateBody = new(moduleutil.StandIns{}.Insert(*input.TemplateBody))
	}
	return s.client.SDK.ValidateTemplate(ctx, input)
}

// AwaitsUpload reports whether CloudFormation cannot get the template until an earlier task has put it in S3, or has made the
// bucket that it must go through.
func (s *Source) AwaitsUpload() bool {
	return s.isPlanned || s.options.TemplateURL == nil && len(s.Identity()) > MaxInlineBytes && moduleutil.HasPlaceholder(s.options.TemplateBucket)
}
