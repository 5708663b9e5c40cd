package cfn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"gantry.deploy/modules/internal/cfntemplate"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/modules/internal/util/textfile"
)

// maxInlineBytes is the size of the largest template that a call can carry itself.
const maxInlineBytes = 51200

// A source is a template as the task gave it.
type source struct {
	// template is nil where none was given, or where only CloudFormation can read it.
	template *cfntemplate.Template
	url      string
	bucket   string
}

func (s source) given() bool { return s.template != nil || s.url != "" }

func (c *Client) readSource(ctx context.Context, options TemplateSource) (source, error) {
	s := source{url: options.TemplateURL, bucket: options.TemplateBucket}
	var err error
	switch {
	case options.Template != "":
		s.template, err = readTemplateFile(options.Template)
	case options.TemplateBody != nil:
		s.template, err = readTemplateBody(options.TemplateBody)
	case s.url != "":
		s.template = c.readTemplateURL(ctx, s.url)
	}
	if err != nil || s.template == nil {
		return s, err
	}
	c.hideDefaults(s.template)
	for _, warning := range s.template.Warnings {
		c.task.Warnf("%s", warning)
	}
	if size := len(s.template.Body); size > maxInlineBytes && s.url == "" && s.bucket == "" {
		return s, fmt.Errorf("the template has %d bytes, and CloudFormation takes more than 51,200 only from S3: "+
			"name a bucket in template_bucket", size)
	}
	return s, nil
}

func readTemplateFile(path string) (*cfntemplate.Template, error) {
	const asUTF16 = 2*cfntemplate.MaxBytes + 2
	text, err := textfile.Read(path, asUTF16)
	if err != nil {
		return nil, fmt.Errorf("cannot read the template: %w", err)
	}
	return cfntemplate.Parse(path, string(text))
}

func readTemplateBody(body any) (*cfntemplate.Template, error) {
	const name = "template_body"
	switch body := body.(type) {
	case string:
		text, err := textfile.Decode(name, []byte(body))
		if err != nil {
			return nil, err
		}
		return cfntemplate.Parse(name, string(text))
	case map[string]any:
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(body); err != nil {
			return nil, err
		}
		return cfntemplate.Parse(name, text.String())
	}
	return nil, errors.New("template_body must be text or a mapping")
}

// readTemplateURL returns nil if it cannot read the template, which CloudFormation may still be able to.
func (c *Client) readTemplateURL(ctx context.Context, url string) *cfntemplate.Template {
	var template *cfntemplate.Template
	text, err := c.download(ctx, url)
	if err == nil {
		template, err = cfntemplate.Parse("template_url", text)
	}
	if err != nil {
		c.task.Warnf("The template at template_url cannot be read, so the plan may lack detail: %v", err)
	}
	return template
}

// deliver returns the template as a call takes it: its body, its URL, or neither if none was given.
func (c *Client) deliver(ctx context.Context, s source) (body, url *string, err error) {
	switch {
	case s.url != "" || s.template == nil:
		return nil, optional.NonZero(s.url), nil
	case len(s.template.Body) <= maxInlineBytes:
		return &s.template.Body, nil, nil
	}
	uploaded, err := c.upload(ctx, s.bucket, s.template.Body)
	return nil, &uploaded, err
}

func (c *Client) hideDefaults(template *cfntemplate.Template) {
	for _, parameter := range template.Parameters {
		if parameter.NoEcho && parameter.Default != nil {
			c.task.Conceal(*parameter.Default)
		}
	}
}

// isSelfContained reports whether a template's text and its parameters' readable values decide all
// that it deploys. A missing template gets the benefit of the doubt.
func isSelfContained(template *cfntemplate.Template) bool {
	for _, parameter := range declared(template) {
		if parameter.NoEcho {
			return false
		}
	}
	return template == nil || !template.Open()
}
