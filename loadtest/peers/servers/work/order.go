package work

// An Order is the body of POST /orders. Both frameworks read the same tags.
type Order struct {
	Name     string `json:"name" validate:"required,min=2,max=80"`
	Email    string `json:"email" validate:"required,email"`
	Currency string `json:"currency" validate:"required,oneof=EUR GBP USD"`
	Note     string `json:"note" validate:"max=200"`
	Items    []Item `json:"items" validate:"required,min=1,max=50,dive"`
}

// An Item is a line of an Order.
type Item struct {
	SKU      string `json:"sku" validate:"required,alphanum,len=8"`
	Quantity int    `json:"quantity" validate:"required,min=1,max=99"`
	Cents    int    `json:"cents" validate:"min=0,max=1000000"`
}

// A Receipt is the answer to an Order.
type Receipt struct {
	Email    string `json:"email"`
	Currency string `json:"currency"`
	Cents    int    `json:"cents"`
}

// Receipt adds the order up.
func (o *Order) Receipt() Receipt {
	r := Receipt{Email: o.Email, Currency: o.Currency}
	for _, item := range o.Items {
		r.Cents += item.Quantity * item.Cents
	}
	return r
}
