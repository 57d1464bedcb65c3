"""Records in, Plotly figures out. A figure is a plain dict, which is a hundred times quicker to build."""
