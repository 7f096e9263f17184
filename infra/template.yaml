AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Hark, execution memory for AI agents. SETUP.md is its manual.

Parameters:
  Providers:
    Description: Whose models reason and embed. With both, Bedrock falls back to Gemini, and Gemini embeds.
    Type: String
    AllowedValues: [bedrock, gemini, both]
    Default: bedrock
  BedrockProfile:
    Description: The inference profile that reasons.
    Type: String
    AllowedPattern: '[a-z-]+\.[a-z0-9-]+\.[\w.:-]+'
    Default: us.amazon.nova-micro-v1:0
  BedrockModelArns:
    Description: The models that the profile routes to, as `aws bedrock get-inference-profile` lists them.
    Type: CommaDelimitedList
    AllowedPattern: 'arn:[a-z-]+:bedrock:[a-z0-9-]*::foundation-model/[\w.:-]+'
    Default: "arn:aws:bedrock:us-east-1::foundation-model/amazon.nova-micro-v1:0,\
      arn:aws:bedrock:us-east-2::foundation-model/amazon.nova-micro-v1:0,\
      arn:aws:bedrock:us-west-2::foundation-model/amazon.nova-micro-v1:0"
  GeminiModels:
    Description: Gemini's part of the route, in order.
    Type: String
    AllowedPattern: 'gemini:[\w.-]+(,gemini:[\w.-]+)*'
    Default: gemini:gemini-3.5-flash-lite,gemini:gemini-3.1-flash-lite
  Demos:
    Description: Whether anyone may make a demo. It needs the secret HARK_DEMO_TARGET_URL.
    Type: String
    AllowedValues: ["on", "off"]
    Default: "on"
  Settings:
    Description: More of Hark's settings, as a query string such as HARK_DEMO_DAYS=7&HARK_RUN_DOLLARS=1. No secrets.
    Type: String
    MaxLength: 2000
    Default: ""
  SecretArns:
    Description: More SecureStrings for workflows to read, each at /hark/STACK/NAME.
    Type: CommaDelimitedList
    AllowedPattern: '(arn:[a-z-]+:ssm:[a-z0-9-]+:\d{12}:parameter/hark/[A-Za-z0-9-]+/\w+)?'
    Default: ""
  OwnWorkflows:
    Description: The names of your packaged workflows, so that `make deploy` never drops one unasked.
    Type: String
    Default: ""
  Architecture:
    Description: It must be the HARK_ARCHITECTURE of the build.
    Type: String
    AllowedValues: [x86_64, arm64]
    Default: x86_64
  TimeoutSeconds:
    Description: Of one invocation. A run is handed to the next one at half this time.
    Type: Number
    MinValue: 30
    MaxValue: 900
    Default: 300
  UpkeepSchedule:
    Type: String
    AllowedValues: [rate(1 minute), rate(5 minutes), rate(15 minutes)]
    Default: rate(1 minute)
  LogRetentionDays:
    Type: Number
    AllowedValues: [1, 3, 7, 14, 30, 90, 180, 365]
    Default: 30
  AlarmEmail:
    Description: Subscribed to the alarms' topic.
    Type: String
    Default: ""
  DailyDollarsAlarm:
    Type: Number
    Default: 5

Mappings:
  Embedders:
    bedrock: {Name: "bedrock:amazon.titan-embed-text-v2:0"}
    gemini: {Name: "gemini:gemini-embedding-2"}
    both: {Name: "gemini:gemini-embedding-2"}

Conditions:
  OnlyBedrock: !Equals [!Ref Providers, bedrock]
  OnlyGemini: !Equals [!Ref Providers, gemini]
  HasDemos: !Equals [!Ref Demos, "on"]
  NoMoreSecrets: !Equals [!Join ["", !Ref SecretArns], ""]
  HasEmail: !Not [!Equals [!Ref AlarmEmail, ""]]

Globals:
  Function:
    CodeUri: .
    Handler: handler.main.handle
    Runtime: python3.13
    Architectures: [!Ref Architecture]
    LoggingConfig:
      LogGroup: !Ref LogGroup
    # The schedule resumes whatever is lost, so Lambda need not try again or keep old events.
    EventInvokeConfig:
      MaximumRetryAttempts: 0
      MaximumEventAgeInSeconds: 120
    Environment:
      Variables:
        HARK_STACK: !Ref AWS::StackName
        HARK_SETTINGS: !Ref Settings
        HARK_EMBEDDER: !FindInMap [Embedders, !Ref Providers, Name]

Resources:
  # Serves the URL and works on hosted runs, as the runtime database role.
  Function:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: makefile
      WorkingDirectory: ..
    Properties:
      Role: !GetAtt FunctionRole.Arn
      MemorySize: 1024
      Timeout: !Ref TimeoutSeconds
      Environment:
        Variables:
          HARK_DEMOS: !Ref Demos
          HARK_MODELS: !If
            - OnlyGemini
            - !Ref GeminiModels
            - !If [OnlyBedrock, !Sub "bedrock:${BedrockProfile}", !Sub "bedrock:${BedrockProfile},${GeminiModels}"]
          # Names, never values.
          HARK_SECRETS: !Join
            - ","
            - - HARK_DATABASE_URL
              - !If [OnlyBedrock, "", GEMINI_API_KEY]
              - !If [HasDemos, HARK_DEMO_TARGET_URL, ""]
              - !Join [",", !Ref SecretArns]
      Events:
        Demo:
          Type: Schedule
          Properties:
            Schedule: rate(30 minutes)
            State: !If [HasDemos, ENABLED, DISABLED]
            Input: '{"chore": "demo"}'

  # The only holder of the maintenance role. It has no URL and loads no workflow's code.
  UpkeepFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: makefile
      WorkingDirectory: ..
    Properties:
      Role: !GetAtt UpkeepRole.Arn
      MemorySize: 512
      Timeout: 300
      Environment:
        Variables:
          HARK_WORKER: !Ref Function
          HARK_SECRETS: !Join
            - ","
            - [HARK_DATABASE_URL, HARK_MAINTENANCE_DATABASE_URL, !If [OnlyBedrock, "", GEMINI_API_KEY]]
      Events:
        Upkeep:
          Type: Schedule
          Properties:
            Schedule: !Ref UpkeepSchedule
            Input: '{"chore": "upkeep"}'

  # Hark checks its own keys, so AWS lets everyone through. That takes both permissions, and a public URL
  # has no principal but "*". Neither lets anyone send a job or a chore.
  Url:
    Type: AWS::Lambda::Url
    DependsOn: DispatchPolicy
    Properties:
      TargetFunctionArn: !GetAtt Function.Arn
      AuthType: NONE

  UrlPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Function
      Action: lambda:InvokeFunctionUrl
      Principal: "*"
      FunctionUrlAuthType: NONE

  UrlInvokePermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Function
      Action: lambda:InvokeFunction
      Principal: "*"
      InvokedViaFunctionUrl: true

  # CloudFormation writes it only when this resource changes, so an upgrade leaves a pause in place.
  Switch:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /hark/${AWS::StackName}/switch
      Description: Hosted runs start only while this says on. Set by `hark pause` and `hark resume`.
      Type: String
      Value: "on"

  LogGroup:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  # SecureStrings use the AWS managed key, which needs no KMS statement.
  FunctionRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: function
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # The one wildcard of both roles: Lambda names each log stream as it starts one.
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${LogGroup}:log-stream:*
              - Effect: Allow
                Action: ssm:GetParameter
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hark/${AWS::StackName}/switch
              - Effect: Allow
                Action: ssm:GetParameters
                Resource:
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hark/${AWS::StackName}/HARK_DATABASE_URL
                  - !If
                    - OnlyBedrock
                    - !Ref AWS::NoValue
                    - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hark/${AWS::StackName}/GEMINI_API_KEY
                  - !If
                    - HasDemos
                    - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hark/${AWS::StackName}/HARK_DEMO_TARGET_URL
                    - !Ref AWS::NoValue
              - !If
                - NoMoreSecrets
                - !Ref AWS::NoValue
                - Effect: Allow
                  Action: ssm:GetParameters
                  Resource: !Ref SecretArns
              # Converse is authorised as InvokeModel: on the profile, on the account's default project,
              # and on each model that the profile may route to.
              - !If
                - OnlyGemini
                - !Ref AWS::NoValue
                - Effect: Allow
                  Action: bedrock:InvokeModel
                  Resource:
                    - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/${BedrockProfile}
                    - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:project/default
              - !If
                - OnlyGemini
                - !Ref AWS::NoValue
                - Effect: Allow
                  Action: bedrock:InvokeModel
                  Resource: !Ref BedrockModelArns
              - !If
                - OnlyBedrock
                - Effect: Allow
                  Action: bedrock:InvokeModel
                  Resource: !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}::foundation-model/amazon.titan-embed-text-v2:0
                - !Ref AWS::NoValue

  UpkeepRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: upkeep
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${LogGroup}:log-stream:*
              - Effect: Allow
                Action: ssm:GetParameters
                Resource:
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hark/${AWS::StackName}/HARK_DATABASE_URL
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hark/${AWS::StackName}/HARK_MAINTENANCE_DATABASE_URL
                  - !If
                    - OnlyBedrock
                    - !Ref AWS::NoValue
                    - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hark/${AWS::StackName}/GEMINI_API_KEY
              - !If
                - OnlyBedrock
                - Effect: Allow
                  Action: bedrock:InvokeModel
                  Resource: !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}::foundation-model/amazon.titan-embed-text-v2:0
                - !Ref AWS::NoValue

  # Apart from the roles, because the function's name does not exist until its role does.
  DispatchPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: dispatch
      Roles: [!Ref FunctionRole, !Ref UpkeepRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: lambda:InvokeFunction
            Resource: !GetAtt Function.Arn

  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasEmail
    Properties:
      TopicArn: !Ref AlarmTopic
      Protocol: email
      Endpoint: !Ref AlarmEmail

  CrashAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A request, a job or the demo's chore crashed or timed out.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref Function}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  ThrottleAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The account's Lambda concurrency is used up.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref Function}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  ServerErrorAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Requests are answered with 5xx. The database may be away.
      Namespace: Hark
      MetricName: ServerErrors
      Dimensions: [{Name: service, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  FailedRunAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Investigations are failing.
      Namespace: Hark
      MetricName: FailedInvestigations
      Dimensions: [{Name: service, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  UpkeepCrashAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The upkeep function cannot run.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref UpkeepFunction}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  FailedChoreAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A chore of the upkeep keeps failing.
      Namespace: Hark
      MetricName: FailedChores
      Dimensions: [{Name: service, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  SpendingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Models cost more in a day than DailyDollarsAlarm.
      Namespace: Hark
      MetricName: Dollars
      Dimensions: [{Name: service, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      Period: 86400
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: !Ref DailyDollarsAlarm
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

Outputs:
  Url:
    Value: !GetAtt Url.FunctionUrl
  FunctionName:
    Value: !Ref Function
  UpkeepFunctionName:
    Value: !Ref UpkeepFunction
  LogGroup:
    Value: !Ref LogGroup
  AlarmTopic:
    Value: !Ref AlarmTopic
  Workflows:
    Value: !Sub "Bundled, and [${OwnWorkflows}]"
