package api

import (
	"cmp"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/moduleutil"
)

// IsClusterMissing reports whether a call failed because its cluster does not exist.
func IsClusterMissing(err error) bool { return aws.Code(err) == "ClusterNotFoundException" }

// UnlessMissing returns an error for the failures in a reply, other than for things not found.
func UnlessMissing(failures []types.Failure) error {
	for _, failure := range failures {
		if ptr.ToString(failure.Reason) != "MISSING" {
			return fmt.Errorf("ECS answered %s", DescribeFailure(failure))
		}
	}
	return nil
}

// DescribeFailure words one of the failures that ECS reports inside a successful reply.
func DescribeFailure(failure types.Failure) string {
	text := cmp.Or(ptr.ToString(failure.Reason), "no reason")
	if detail := ptr.ToString(failure.Detail); detail != "" {
		text += " (" + detail + ")"
	}
	if name := ShortName(ptr.ToString(failure.Arn)); name != "" {
		text += " for " + name
	}
	return text
}

// Result returns an API object as a result shows it: in the API's own spelling, and empty if nil.
func Result[T any](object *T) map[string]any {
	if object == nil {
		return map[string]any{}
	}
	return moduleutil.Encode(object, moduleutil.CamelCase).(map[string]any)
}

// Results is [Result] for a list.
func Results[T any](objects []T) []map[string]any {
	results := make([]map[string]any, len(objects))
	for i := range objects {
		results[i] = Result(&objects[i])
	}
	return results
}
