package network

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/moduleutil"
)

// MayName reports whether given may be the name of the namespace live, because given is a name and live is an ARN. ECS
// takes a Cloud Map namespace by name but may show its ARN, which holds only an ID.
func MayName(given, live *string) bool {
	return IsName(given) && arn.IsARN(ptr.ToString(live))
}

// IsName reports whether a namespace is given, and not by its ARN.
func IsName(given *string) bool { return ptr.ToString(given) != "" && !arn.IsARN(*given) }

// ResolveNamespace returns the ARN live if Cloud Map says that given is that namespace's name. Otherwise it returns
// given.
func ResolveNamespace(ctx context.Context, c *api.Client, given, live *string) (*string, error) {
	if !MayName(given, live) || moduleutil.HasPlaceholder([]*string{given, live}) {
		return given, nil
	}
	reply, err := servicediscovery.NewFromConfig(c.Conn.Config).GetNamespace(ctx,
		&servicediscovery.GetNamespaceInput{Id: ptr.String(api.ShortName(*live))})
	switch {
	case aws.Code(err) == "NamespaceNotFound":
		return given, nil
	case err != nil:
		return nil, fmt.Errorf("cannot tell whether namespace %s is %s, which giving its ARN would avoid: %w", *given, *live, err)
	case reply.Namespace != nil && ptr.ToString(reply.Namespace.Name) == *given:
		return live, nil
	}
	return given, nil
}
