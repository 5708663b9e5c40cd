// Package manifests deploys and reads plain Kubernetes objects, for the modules k8s and k8s_info.
package manifests

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	kubejson "k8s.io/apimachinery/pkg/util/json"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/textfile"
	"gantry.deploy/moduleutil"
)

const (
	maxManifestBytes = 32 << 20
	downloadTimeout  = 2 * time.Minute
)

// Identity holds the options that name an object. They also fill in the same fields of a definition that omits
// them.
type Identity struct {
	// The objects' API version. One in a definition wins.
	APIVersion string `name:"api_version" aliases:"api,version" default:"v1"`
	// Their kind. One in a definition wins.
	Kind string
	// The object's name. One in a definition wins.
	Name string
	// The namespace. One in a definition wins.
	Namespace string
}

// Documents holds the options that define objects.
type Documents struct {
	// The objects: a mapping, YAML or JSON text of one or more documents, or a list of those.
	ResourceDefinition Definitions `aliases:"definition,inline" excludes:"src,template"`
	// The path or the HTTP URL of a file with one or more documents.
	//
	// On a local connection, a path is also looked up in `files/` and may be vaulted.
	Src string `excludes:"template" option:"controller_file"`
	// A Jinja template on the controller, looked up in `templates/`: a path, a mapping, or a list of those. A mapping
	// has `path`, and may have `trim_blocks`, `lstrip_blocks`, `newline_sequence`, `variable_start_string`,
	// `variable_end_string`, `block_start_string` and `block_end_string`.
	Template any `option:"controller_template"`
}

// Source holds the options that give a task its objects.
type Source struct {
	Identity
	Documents
	// The beginning of a name that the server completes. Each run makes another object, but an approved plan makes only one.
	GenerateName string `excludes:"name"`
}

// hasDefinitions tells a task that declares objects from one that only names some.
func (s Source) hasDefinitions() bool {
	return s.ResourceDefinition != nil || s.Src != "" || s.Template != nil
}

// load returns the objects in the order given, and the content of the file that it read.
func (s Source) load(ctx context.Context, task *moduleutil.Task) (objects []kube.Object, file string, err error) {
	var documents []any
	switch {
	case s.Template != nil:
		launched, _ := s.Template.(map[string]any)
		if launched["rendered"] == nil {
			return nil, "", errors.New("template needs the collection, whose launcher renders it; give definition instead")
		}
		documents, err = documentsIn("template", launched["rendered"])
		documents = itemsNotOmitted(documents)
	case s.Src != "":
		file, err = read(ctx, task, s.Src)
		if err == nil {
			documents, err = parse(s.Src, file)
		}
	case s.ResourceDefinition != nil:
		documents, err = documentsIn("definition", s.ResourceDefinition)
	default:
		documents = []any{map[string]any{}}
	}
	if err != nil {
		return nil, "", err
	}
	for i, document := range documents {
		found, err := s.objectsOf(document)
		if err != nil {
			return nil, "", fmt.Errorf("document %d: %w", i+1, err)
		}
		objects = append(objects, found...)
	}
	return objects, file, nil
}

// First returns the first of the objects, for a task or a lookup that is about one.
func (s Source) First(ctx context.Context, task *moduleutil.Task) (kube.Object, error) {
	objects, _, err := s.load(ctx, task)
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("%s holds no object", s.option())
	}
	return objects[0], nil
}

func (s Source) objectsOf(document any) ([]kube.Object, error) {
	if err := s.requireKnownKind(document); err != nil {
		return nil, err
	}
	fields, isMapping := document.(map[string]any)
	if !isMapping {
		return nil, errors.New("it is not a mapping, so it is no Kubernetes object")
	}
	complete(fields, s.APIVersion, "apiVersion")
	complete(fields, s.Kind, "kind")
	objects, err := kube.Objects(fields)
	for _, o := range objects {
		if err := RequireKnownShape(s.option(), o); err != nil {
			return nil, err
		}
		complete(o, s.Namespace, "metadata", "namespace")
		complete(o, s.Name, "metadata", "name")
		complete(o, s.GenerateName, "metadata", "generateName")
	}
	return objects, err
}

func complete(o kube.Object, value string, path ...string) {
	if o.At(path...) == nil && value != "" {
		o.Set(value, path...)
	}
}

func documentsIn(option string, given any) (documents []any, err error) {
	switch given := given.(type) {
	case string:
		text, err := textfile.Decode(option, []byte(given))
		if err != nil {
			return nil, err
		}
		return parse(option, string(text))
	case []any:
		for _, item := range given {
			found, err := documentsIn(option, item)
			if err != nil {
				return nil, err
			}
			documents = append(documents, found...)
		}
		return documents, nil
	case nil:
		return nil, nil
	}
	data, _ := json.Marshal(given) // It came as JSON, and this gives its numbers the types that objects have.
	documents = make([]any, 1)
	return documents, kubejson.Unmarshal(data, &documents[0])
}

func read(ctx context.Context, task *moduleutil.Task, src string) (string, error) {
	var text []byte
	address, err := url.Parse(src)
	if err == nil && (address.Scheme == "http" || address.Scheme == "https") {
		if password, has := address.User.Password(); has {
			task.Secret(password)
		}
		text, err = download(ctx, address)
	} else {
		text, err = textfile.Read(moduleutil.ExpandPath(src), maxManifestBytes)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read src: %w", err)
	}
	return string(text), nil
}

func download(ctx context.Context, address *url.URL) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Timeout: downloadTimeout}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", address.Redacted(), response.Status)
	}
	return textfile.ReadFrom(address.Redacted(), response.Body, maxManifestBytes)
}
