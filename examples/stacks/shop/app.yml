---
AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: A function that takes orders, and their queue in a nested stack.

Resources:
  Queues:
    Type: AWS::CloudFormation::Stack
    Properties:
      TemplateURL: ./queues.yml
  Api:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: ./api
      Handler: index.handler
      Runtime: nodejs22.x
      Environment:
        Variables:
          QUEUE_URL:
            Fn::GetAtt: [Queues, Outputs.OrdersUrl]

Outputs:
  FunctionArn:
    Value:
      Fn::GetAtt: [Api, Arn]
