# One more render worker for each ten queued jobs. The other pools scale the same way.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: render
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: render }
  minReplicas: 1
  maxReplicas: 8
  metrics:
    - type: External
      external:
        # Every server reports the same depth, so have the adapter take the maximum, not the sum.
        metric:
          name: towline_queue_depth
          selector: { matchLabels: { stage: render } }
        target: { type: AverageValue, averageValue: "10" }
