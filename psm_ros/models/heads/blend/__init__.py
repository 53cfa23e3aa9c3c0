"""The default head: four predictors, each weighted by how well it has done."""
