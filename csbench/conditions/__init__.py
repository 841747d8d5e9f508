"""What is done to a clip's audio before a provider hears it.

`Catalog.select` turns SPECs into conditions, `Planner.recipe` applies one to a clip on paper, and
`render` carries a recipe out. Only the last imports NumPy, and only when it is called.
"""
