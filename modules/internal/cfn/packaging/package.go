// Package packaging turns a template with local paths into one that CloudFormation can deploy, and
// lists what must be in S3 for that. It reads files, and calls no service.
//
// A key is a hash of content alone: no time, owner, path of this machine or bucket goes into it.
// So a plan needs no upload, and an untouched folder or nested template is no change.
package packaging

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/cfn/template"
)

// Prefix begins the key of everything that is uploaded.
const Prefix = "gantry/"

// A Bucket is the S3 bucket that artifacts are uploaded to.
type Bucket struct {
	// Name is empty if the task gave none.
	Name string
	// Endpoint returns S3's public address, which a nested template's URL begins with.
	Endpoint func() (string, error)
}

// A Package is a template that is ready to deploy once its artifacts are uploaded.
type Package struct {
	Template  *template.Template
	Artifacts []Artifact
	// Nested holds the local nested templates, at any depth, by the URLs that they will have.
	Nested map[string]*template.Template
	// Open is true if deploying the same package again can change the stack. Unlike [template.Template.Open], it does
	// not count a local nested template, whose URL is a hash of its content.
	Open bool
	// Warnings are about the nested templates.
	Warnings []string
}

// An Artifact is a file, an archive or a template to upload to S3.
type Artifact struct {
	Key  string
	Open func() (io.ReadSeekCloser, error)
	// ForChangeSet is true if CloudFormation reads the artifact while it creates a change set, and not only when it deploys.
	ForChangeSet bool
}

// Keys returns the artifacts' S3 keys, each of which is a hash of its content.
func (p *Package) Keys() (keys []string) {
	for _, artifact := range p.Artifacts {
		keys = append(keys, artifact.Key)
	}
	return keys
}

// Build replaces a template's local paths with S3 locations, and lists the artifacts to upload.
// name is for messages, and relative paths start at folder.
func Build(root *template.Template, name, folder string, bucket Bucket) (*Package, error) {
	b := builder{bucket: bucket, result: &Package{Nested: map[string]*template.Template{}}, keys: map[source]string{}}
	var err error
	b.result.Template, _, err = b.rewrite(root, name, folder)
	return b.result, err
}

// A builder collects the artifacts of one [Build].
type builder struct {
	bucket Bucket
	result *Package
	// keys holds what is packaged already. The key is empty while a template's own paths are being followed.
	keys map[source]string
}

// A source is a local path together with the form that it is stored in.
type source struct {
	path string
	form form
}

// rewrite returns the template with S3's locations for its local paths, and their keys.
func (b *builder) rewrite(t *template.Template, name, folder string) (*template.Template, []string, error) {
	if err := checkCode(t); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	paths, nestsRemote := localPaths(t)
	b.result.Open = b.result.Open || nestsRemote || t.LooksUp()
	var edits []template.Edit
	var keys []string
	for _, local := range paths {
		if b.bucket.Name == "" && local.at[0] == "Metadata" && local.property.form != asSnippet {
			continue // Only publishing an application reads these.
		} else if b.bucket.Name == "" {
			return nil, nil, fmt.Errorf("%s: %s is the local path %s, which CloudFormation can read only from S3: "+
				"name a bucket in template_bucket", name, local.at, local.path)
		}
		key, err := b.add(local, folder)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %s: %w", name, local.at, err)
		}
		location, err := b.location(local.property, key)
		if err != nil {
			return nil, nil, err
		}
		edits, keys = append(edits, template.Edit{Path: local.at, Value: location}), append(keys, key)
	}
	if edits == nil {
		return t, nil, nil
	}
	rewritten, err := t.Edit(name, edits)
	return rewritten, keys, err
}

func (b *builder) location(place property, key string) (any, error) {
	switch {
	case place.form == asTemplate:
		return b.url(key)
	case place.bucketKey != "":
		return map[string]any{place.bucketKey: b.bucket.Name, place.objectKey: key}, nil
	}
	return "s3://" + b.bucket.Name + "/" + key, nil
}

func (b *builder) url(key string) (string, error) {
	endpoint, err := b.bucket.Endpoint()
	return endpoint + "/" + b.bucket.Name + "/" + key, err
}

// add makes an artifact of a path, once, and returns its key.
func (b *builder) add(local localPath, folder string) (string, error) {
	path := strings.TrimPrefix(local.path, "file://")
	if !filepath.IsAbs(path) {
		path = filepath.Join(folder, path)
	}
	resolved, err := realPath(path)
	if err != nil {
		return "", err
	}
	from := source{path: resolved, form: local.property.form}
	if key, isMet := b.keys[from]; isMet && key == "" {
		return "", fmt.Errorf("%s nests itself", path)
	} else if isMet {
		return key, nil
	}

	b.keys[from] = ""
	var artifact Artifact
	if from.form == asTemplate {
		artifact, err = b.nested(path)
	} else {
		artifact, err = pack(path, from.form)
	}
	if err != nil {
		return "", err
	}
	if !slices.Contains(b.result.Keys(), artifact.Key) {
		b.result.Artifacts = append(b.result.Artifacts, artifact)
	}
	b.keys[from] = artifact.Key
	return artifact.Key, nil
}

func (b *builder) nested(path string) (Artifact, error) {
	text, err := template.ReadFile(path)
	if err != nil {
		return Artifact{}, err
	}
	parsed, err := template.Parse(path, text)
	if template.IsSyntaxError(err) {
		// CloudFormation may read it all the same, and what it then draws on is not known.
		b.result.Open = true
		warning := fmt.Sprintf("A nested template is uploaded as it is, since it cannot be read: %v", err)
		b.result.Warnings = append(b.result.Warnings, warning)
		return TemplateArtifact(text, text), nil
	} else if err != nil {
		return Artifact{}, err
	}
	b.result.Warnings = append(b.result.Warnings, parsed.Warnings...)
	rewritten, keys, err := b.rewrite(parsed, path, filepath.Dir(path))
	if err != nil {
		return Artifact{}, err
	}
	// The key is not made from the rewritten text, which names a bucket that may not exist yet.
	artifact := TemplateArtifact(rewritten.Body, append([]string{parsed.Body}, keys...)...)
	url, err := b.url(artifact.Key)
	b.result.Nested[url] = rewritten
	return artifact, err
}

// TemplateArtifact returns the artifact for a template's text. Its key is a hash of identity: the text as it
// was written, and the keys of the artifacts that it refers to.
func TemplateArtifact(text string, identity ...string) Artifact {
	key := fmt.Sprintf("%s%x.template", Prefix, sha256.Sum256([]byte(strings.Join(identity, "\x00"))))
	return Artifact{Key: key, ForChangeSet: true, Open: func() (io.ReadSeekCloser, error) { return textBody{strings.NewReader(text)}, nil }}
}

// A textBody is a text to upload.
type textBody struct{ *strings.Reader }

func (textBody) Close() error { return nil }

func realPath(path string) (string, error) {
	if _, err := os.Stat(path); err != nil {
		return "", err
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
