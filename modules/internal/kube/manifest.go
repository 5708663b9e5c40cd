package kube

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"

	"gantry.deploy/modules/internal/util/parallel"
)

// Documents splits a manifest at each "---" that opens a document.
func Documents(manifest string) []string {
	const marker = "---"
	var documents []string
	start, offset := 0, 0
	for line := range strings.Lines(manifest) {
		if rest, found := strings.CutPrefix(line, marker); found && (rest == "" || strings.ContainsAny(rest[:1], " \t\r\n#")) {
			documents = append(documents, manifest[start:offset])
			start = offset + len(marker)
		}
		offset += len(line)
	}
	return append(documents, manifest[start:])
}

// Parse returns a manifest's objects in order, with the items of a List in its place.
func Parse(manifest string) (objects []Object, err error) {
	for _, document := range Documents(manifest) {
		values, err := Decode(document)
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			objects, err = appendObjects(objects, value)
			if err != nil {
				return nil, fmt.Errorf("cannot read %s: %w", Source(document), err)
			}
		}
	}
	for _, o := range objects {
		o.FoldStringData("") // A template that prints nothing for a key means an empty value.
	}
	return objects, nil
}

// ParseConcurrently is [Parse] for a manifest that may be large.
func ParseConcurrently(ctx context.Context, manifest string) ([]Object, error) {
	parsed, err := parallel.Map(ctx, runtime.GOMAXPROCS(0), Documents(manifest), func(_ context.Context, document string) ([]Object, error) {
		return Parse(document)
	})
	return slices.Concat(parsed...), err
}

// Decode returns the values in one YAML or JSON document. There are none if it holds only comments, and
// several if it is a stream of JSON.
func Decode(document string) (values []any, err error) {
	const lookAhead = 256
	decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(document), lookAhead)
	for {
		var data json.RawMessage
		var value any
		err = decoder.Decode(&data)
		if err == nil && len(data) > 0 {
			err = kubejson.Unmarshal(data, &value) // It keeps integers apart from floats.
		}
		switch {
		case errors.Is(err, io.EOF):
			return values, nil
		case err != nil:
			return nil, fmt.Errorf("cannot read %s: %w", Source(document), err)
		case value != nil:
			values = append(values, value)
		}
	}
}

// Source returns the file named in a document's "# Source:" comment, or "the manifest" if it has none.
func Source(document string) string {
	_, rest, found := strings.Cut(document, "# Source: ")
	if !found {
		return "the manifest"
	}
	source, _, _ := strings.Cut(rest, "\n")
	return source
}

// Objects returns the objects in one decoded document: the document itself, or its items if it is a List.
func Objects(document any) ([]Object, error) { return appendObjects(nil, document) }

func appendObjects(objects []Object, value any) (_ []Object, err error) {
	fields, _ := value.(map[string]any)
	object := Object(fields)
	if object.Kind() == "" || object.Text("apiVersion") == "" {
		return nil, errors.New("an object needs an apiVersion and a kind")
	}
	if items, hasItems := object["items"]; hasItems && strings.HasSuffix(object.Kind(), "List") {
		list, _ := items.([]any)
		for _, item := range list {
			if fields, ok := item.(map[string]any); ok && fields["kind"] == nil && fields["apiVersion"] == nil {
				fields["apiVersion"], fields["kind"] = object["apiVersion"], strings.TrimSuffix(object.Kind(), "List")
			}
			objects, err = appendObjects(objects, item)
			if err != nil {
				return nil, err
			}
		}
		return objects, nil
	}
	return append(objects, object), nil
}

// FoldStringData moves a Secret's stringData into its data, as the server does. The Secret can then be
// compared with the live one, and a key that was dropped gets removed. A null value becomes ifNull. Any other
// value that is not a string stays in stringData, where the server refuses it.
func (o Object) FoldStringData(ifNull any) {
	entries, _ := o["stringData"].(map[string]any)
	if entries == nil || !o.IsSecret() {
		return
	}
	for key, value := range entries {
		switch value := value.(type) {
		case string:
			o.Set(base64.StdEncoding.EncodeToString([]byte(value)), "data", key)
		case nil:
			o.Set(ifNull, "data", key)
		default:
			continue
		}
		delete(entries, key)
	}
	if len(entries) == 0 {
		delete(o, "stringData")
	}
}
