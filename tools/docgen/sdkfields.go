package main

import (
	"cmp"
	_ "embed"
	"sync"

	"go.yaml.in/yaml/v3"
)

//go:embed sdkfields.yml
var sdkFieldsFile []byte

var sdkFields = sync.OnceValue(func() (texts map[string]string) {
	if err := yaml.Unmarshal(sdkFieldsFile, &texts); err != nil {
		panic(err) // The file is part of this program.
	}
	return texts
})

// sdkComment stands in for the comment on a field of an SDK's type. It is empty for one that the file lacks.
func sdkComment(typeName, field string) string {
	return cmp.Or(sdkFields()[typeName+"."+field], sdkFields()[field])
}
