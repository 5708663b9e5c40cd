package api

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
)

// ResolveNamespace returns live if given is its name, and otherwise given. ECS takes a Cloud Map
// namespace by name but may show its ARN, which holds only an ID.
func (c *Client) ResolveNamespace(ctx context.Context, given, live *string) (*string, error) {
	if ptr.ToString(given) == "" || arn.IsARN(*given) || c.Task.HoldsUnknown([]*string{given, live}) || !arn.IsARN(ptr.ToString(live)) {
		return given, nil
	}
	reply, err := servicediscovery.NewFromConfig(c.Conn.Config).GetNamespace(ctx,
		&servicediscovery.GetNamespaceInput{Id: ptr.String(ShortName(*live))})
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
