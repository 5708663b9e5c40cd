package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/moduleutil"
)

// IsClusterMissing reports whether a call failed because its cluster does not exist.
func IsClusterMissing(err error) bool { return aws.Code(err) == "ClusterNotFoundException" }

// UnlessMissing returns an error for the first failure in a reply whose reason is not MISSING.
func UnlessMissing(failures []types.Failure) error {
	for _, failure := range failures {
		if ptr.ToString(failure.Reason) != "MISSING" {
			return fmt.Errorf("ECS answered %s", DescribeFailure(failure))
		}
	}
	return nil
}

// DescribeFailure returns a message for one of the failures that ECS reports inside a successful reply.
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

// DescribeDifferences returns a message that lists the differences between what ECS stored and what it was sent.
// Under no_log it gives only the paths, since Ansible shows warnings all the same.
func (c *Client) DescribeDifferences(differences []moduleutil.Field) string {
	texts := make([]string, len(differences))
	for i, field := range differences {
		texts[i] = field.Path
		if !c.Task.NoLog {
			texts[i] += " is " + describeValue(field.Before) + " instead of " + describeValue(field.After)
		}
	}
	return strings.Join(texts, "; ")
}

func describeValue(value any) string {
	if value == nil {
		return "unset"
	}
	data, _ := json.Marshal(value)
	return string(data)
}

// ShortName returns the last part of an ARN, such as family:revision. It returns a plain name unchanged.
func ShortName(nameOrARN string) string {
	parts := moduleutil.Split(nameOrARN, "/")
	return parts[len(parts)-1]
}

// Names reports whether given, which may be a name or an ARN, stands for the ARN that ECS shows.
func Names(given, live string) bool {
	return given == live || !arn.IsARN(given) && ShortName(given) == ShortName(live)
}

// InCluster returns the name of something that belongs to a cluster, as in shop/web.
func InCluster(cluster, name string) string { return ShortName(cluster) + "/" + ShortName(name) }
