package api

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"
)

// Network holds the options for tasks in the awsvpc network mode.
type Network struct {
	// The IDs of the subnets.
	Subnets []string
	// Security groups, by ID or by name. Names are looked up in the first subnet's VPC. With none,
	// the VPC's default group is used.
	SecurityGroups []string
	// Whether each task gets a public IP address.
	AssignPublicIP *bool
}

var securityGroupID = regexp.MustCompile(`^sg-[0-9a-f]+$`)

// ResolveNetwork returns the live configuration with the given keys replaced and names turned into
// IDs. It returns nil if no key is given.
func (c *Client) ResolveNetwork(
	ctx context.Context, given Network, live *types.NetworkConfiguration,
) (*types.NetworkConfiguration, error) {
	if len(Given(given)) == 0 {
		return nil, nil
	}
	var vpc types.AwsVpcConfiguration
	if live != nil && live.AwsvpcConfiguration != nil {
		vpc = *live.AwsvpcConfiguration
	}
	if given.Subnets != nil {
		vpc.Subnets = given.Subnets
	}
	if len(vpc.Subnets) == 0 {
		return nil, errors.New("network_configuration needs at least one of subnets")
	}
	if given.AssignPublicIP != nil {
		vpc.AssignPublicIp = types.AssignPublicIpDisabled
		if *given.AssignPublicIP {
			vpc.AssignPublicIp = types.AssignPublicIpEnabled
		}
	}
	groups := given.SecurityGroups
	if groups != nil && len(groups) == 0 && len(vpc.SecurityGroups) > 0 {
		groups = []string{"default"} // The live group may be the one that ECS chose for an empty list.
	}
	if len(groups) > 0 {
		var err error
		if vpc.SecurityGroups, err = c.securityGroupIDs(ctx, groups, vpc.Subnets[0]); err != nil {
			return nil, fmt.Errorf("network_configuration.security_groups: %w", err)
		}
	}
	return &types.NetworkConfiguration{AwsvpcConfiguration: &vpc}, nil
}

func (c *Client) securityGroupIDs(ctx context.Context, groups []string, subnet string) ([]string, error) {
	names := slices.DeleteFunc(slices.Clone(groups), securityGroupID.MatchString)
	if len(names) == 0 {
		return groups, nil
	}
	client := ec2.NewFromConfig(c.Conn.Config)
	subnets, err := client.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{SubnetIds: []string{subnet}})
	if err != nil {
		return nil, fmt.Errorf("cannot find the VPC of %s: %w", subnet, err)
	}
	if len(subnets.Subnets) == 0 {
		return nil, fmt.Errorf("subnet %s does not exist", subnet)
	}
	vpc := ptr.ToString(subnets.Subnets[0].VpcId)
	pages := ec2.NewDescribeSecurityGroupsPaginator(client, &ec2.DescribeSecurityGroupsInput{Filters: []ec2types.Filter{
		{Name: ptr.String("vpc-id"), Values: []string{vpc}},
		{Name: ptr.String("group-name"), Values: names},
	}})
	byName := map[string]string{}
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot look up the names: %w", err)
		}
		for _, group := range page.SecurityGroups {
			byName[ptr.ToString(group.GroupName)] = ptr.ToString(group.GroupId)
		}
	}
	ids := slices.Clone(groups)
	for i, group := range groups {
		if !slices.Contains(names, group) {
			continue
		}
		if ids[i] = byName[group]; ids[i] == "" {
			return nil, fmt.Errorf("%s has no security group named %q", vpc, group)
		}
	}
	return ids, nil
}
