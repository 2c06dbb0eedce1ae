model:
  model_name: simulated
  model_class: simulated.Model
