"""What is drawn over Blender's editors. Each overlay makes a `Sketch`, and only `paint` uses the GPU."""
