"""What is drawn over Blender's editors. Each overlay makes a `DrawList`, and only `paint` uses the GPU."""
