"""One summary of a results folder, and the forms that it is shown in."""
