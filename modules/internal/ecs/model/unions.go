package model

import (
	"encoding/json"

	"github.com/aws/aws-sdk-go-v2/service/ecs/document"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	smithydocument "github.com/aws/smithy-go/document"

	"gantry.deploy/moduleutil"
)

func init() {
	moduleutil.RegisterUnordered(unordered...)
	moduleutil.RegisterUnion[types.SharingStrategy](&types.SharingStrategyMemberNvidiaMps{})
	moduleutil.RegisterUnion[types.ServiceConnectContainerConfiguration](
		&types.ServiceConnectContainerConfigurationMemberLogLevel{})
	moduleutil.RegisterHook(toDocument, fromDocument)
}

func toDocument(raw any) (document.Interface, error) {
	return document.NewLazyDocument(withDocumentNumbers(raw)), nil
}

// withDocumentNumbers keeps numbers from being sent as text, which is what a json.Number is to the SDK.
func withDocumentNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		return smithydocument.Number(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = withDocumentNumbers(item)
		}
		return items
	case map[string]any:
		entries := make(map[string]any, len(value))
		for key, entry := range value {
			entries[key] = withDocumentNumbers(entry)
		}
		return entries
	}
	return value
}

func fromDocument(doc document.Interface) any {
	data, err := doc.MarshalSmithyDocument()
	if err != nil {
		return err.Error()
	}
	return json.RawMessage(data)
}
