package limit

// RecipeBytes is the largest recipe file.
const RecipeBytes = 1 << 20
