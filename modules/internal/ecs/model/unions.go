package model

import (
	"encoding/json"

	"github.com/aws/aws-sdk-go-v2/service/ecs/document"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	smithydocument "github.com/aws/smithy-go/document"

	"gantry.deploy/modules/internal/util/tree"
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
	return tree.Map(value, func(_ string, scalar any) any {
		if number, isNumber := scalar.(json.Number); isNumber {
			return smithydocument.Number(number)
		}
		return scalar
	})
}

func fromDocument(doc document.Interface) any {
	data, err := doc.MarshalSmithyDocument()
	if err != nil {
		return err.Error()
	}
	return json.RawMessage(data)
}
